"""What each host has done over the last seven days."""
