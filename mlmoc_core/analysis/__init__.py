"""What can be measured from a member list."""
