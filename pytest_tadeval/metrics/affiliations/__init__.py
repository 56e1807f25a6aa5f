"""Affiliation precision and recall (Huet, Navarro and Rossi, KDD 2022), and what builds on them."""
