"""The only code that reads or downloads."""
