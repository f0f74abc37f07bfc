"""What single notebooks need: other readings of a paper, wrong inputs, tuning, and the room of Schmid et al."""
