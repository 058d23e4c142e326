"""What more than one door does, besides running a turn."""
