"""The conditions under which a baseline was recorded, and how today's differ from them."""
