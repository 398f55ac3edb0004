"""The web server, and the page that it gives each tab."""
