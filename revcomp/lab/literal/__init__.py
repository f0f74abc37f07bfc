"""The papers' equations in plain NumPy: slow, easy to check, and what the tests hold the fast forms to."""
