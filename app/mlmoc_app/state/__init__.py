"""What one page is working on, and all that changes it. Nothing here draws."""
