"""Ask questions of a result: any column or expression of columns, one star, and the reason for its verdict."""
