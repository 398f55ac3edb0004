"""The measurements of a `Study`, each declared once for the summary, the tables and the methods paragraph."""
