// Count the selected stars in each bar of the histogram.
export default ({ points, bars, picked }) => {
  const { left, right } = bars.data;
  const count = new Array(left.length).fill(0);
  const width = (right.at(-1) - left[0]) / left.length;
  for (const index of points.selected.indices) {
    const bar = Math.floor((points.data.parallax[index] - left[0]) / width);
    if (bar >= 0 && bar < count.length) count[bar] += 1;
  }
  picked.data = { left, right, top: count };
};
