// The entry of a table for each star's mark. Marks start at -1.
return Array.from(xs, (mark) => table[mark + 1]);
