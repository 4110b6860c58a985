// What a copy shows of its reference. Points are [x, y], in shares of a picture's width and height.

/** The part of a polygon that lies within the picture. */
function clipped(polygon) {
  for (const [axis, edge] of [[0, 0], [0, 1], [1, 0], [1, 1]]) {
    const inside = (point) => (edge ? point[axis] <= 1 : point[axis] >= 0);
    polygon = polygon.flatMap((point, place, all) => {
      const before = all.at(place - 1);
      const share = (edge - before[axis]) / (point[axis] - before[axis]);
      const crossing = before.map((start, each) => start + share * (point[each] - start));
      return [inside(before) !== inside(point) && crossing, inside(point) && point].filter(Boolean);
    });
  }
  return polygon;
}

/** Where a point of the query lies in the reference: the inverse of the homography that gave these corners. */
function inReference([[x0, y0], [x1, y1], [x2, y2], [x3, y3]], [x, y]) {
  const solve = (a, b, c, d, p, q) => [p * d - b * q, a * q - p * c].map((term) => term / (a * d - b * c));
  const [g, h] = solve(x1 - x2, x3 - x2, y1 - y2, y3 - y2, x0 - x1 + x2 - x3, y0 - y1 + y2 - y3);
  const column = (end, start, tilt, at) => end - start + tilt * (end - at);
  const [a, b] = [column(x1, x0, g, x), column(x3, x0, h, x)];
  const [c, d] = [column(y1, y0, g, y), column(y3, y0, h, y)];
  return solve(a, b, c, d, x - x0, y - y0);
}

/** The copied region in the query and in the reference, from where the reference's corners lie in the query. */
export function regions(placement) {
  const inQuery = clipped(placement);
  return [inQuery, inQuery.map((point) => inReference(placement, point))];
}
