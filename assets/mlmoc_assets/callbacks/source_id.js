// A star's id, from its two halves.
const id = (BigInt(points.data.id_high[special_vars.index]) << 32n) + BigInt(value);
return id ? String(id) : "none";
