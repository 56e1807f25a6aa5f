"""What is known of each library's detectors: how to recognise, copy, seed and call them."""
