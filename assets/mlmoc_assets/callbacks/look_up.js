// The entry of a table for each number. The numbers start at -1.
return Array.from(xs, (number) => table[number + 1]);
