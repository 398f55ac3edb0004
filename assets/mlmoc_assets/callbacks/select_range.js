// Select the drawn stars whose parallax is in the range dragged on the histogram.
export default ({ points }, { final, geometry }) => {
  if (!final || geometry.type !== "rect") return;
  const [low, high] = [geometry.x0, geometry.x1].sort((a, b) => a - b);
  const parallax = points.data.parallax;
  points.selected.indices = [...parallax.keys()].filter((i) => parallax[i] >= low && parallax[i] <= high);
};
