import { amount, element, empty, moment } from "./elements.js";

const WIDTH = 480, HEIGHT = 170, LEFT = 46, RIGHT = 8, TOP = 8, BOTTOM = 22;

// The axes, and the two functions that place a point on them.
function frame(start, end, values, format, logarithmic) {
  const known = values.filter((value) => value != null && (!logarithmic || value > 0));
  const warp = logarithmic ? Math.log10 : (value) => value;
  const low = logarithmic ? Math.floor(warp(Math.min(...known, 1))) : 0;
  const high = logarithmic ? Math.max(Math.ceil(warp(Math.max(...known))), low + 1) : roundUp(Math.max(...known));
  const x = (time) => LEFT + ((time - start) / (end - start || 1)) * (WIDTH - LEFT - RIGHT);
  const y = (value) => TOP + (1 - Math.max(warp(value) - low, 0) / (high - low)) * (HEIGHT - TOP - BOTTOM);
  const step = Math.ceil((high - low) / 4);
  const ticks = logarithmic
    ? Array.from({ length: Math.floor((high - low) / step) + 1 }, (_, place) => 10 ** (low + place * step))
    : [0, high / 2, high];
  const clock = (time) => moment(time).slice(...(end - start > 86400 ? [5, 16] : [11, end - start > 600 ? 16 : 19]));
  const axes = [
    ...ticks.flatMap((tick) => [
      element("line", { class: "grid", x1: LEFT, x2: WIDTH - RIGHT, y1: y(tick), y2: y(tick) }),
      element("text", { x: LEFT - 6, y: y(tick) + 4, "text-anchor": "end" }, format(tick)),
    ]),
    ...[[start, "start"], [(start + end) / 2, "middle"], [end, "end"]].map(([time, anchor]) =>
      element("text", { x: x(time), y: HEIGHT - 5, "text-anchor": anchor }, clock(time))),
  ];
  return { x, y, axes };
}

function roundUp(value) {
  if (!(value > 0)) return 1;
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * [1, 2, 4, 6, 8, 10].find((factor) => unit * factor >= value * 0.999999);
}

const picture = (title, ...parts) =>
  element("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": title }, ...parts);

// A line is [series name, label, class].
export function lineChart({ title, lines, format = amount, logarithmic, whenEmpty = "No data yet." }, series) {
  const values = lines.flatMap(([name]) => series[name] ?? []);
  const keys = lines.length > 1 && lines.map(([, label, kind]) => element("span", { class: `key ${kind}` }, label));
  const heading = element("div", { class: "legend" }, element("h3", {}, title), keys);
  if (!values.some((value) => value != null)) return element("div", { class: "card" }, heading, empty(whenEmpty));
  const { time } = series;
  const { x, y, axes } = frame(time[0], time.at(-1), values, format, logarithmic);
  const drift = time.flatMap((end, place) => place && series.drift[place]
    ? element("rect", { class: "drift", x: x(time[place - 1]), width: x(end) - x(time[place - 1]), y: TOP, height: HEIGHT - TOP - BOTTOM })
    : []);
  const trace = (points) => points.map((value, place) =>
    value == null ? "" : `${points[place - 1] == null ? "M" : "L"}${x(time[place])} ${y(value)}h0`).join("");
  const paths = lines.map(([name, , kind]) => element("path", { class: `line ${kind}`, d: trace(series[name]) }));
  return element("div", { class: "card" }, heading, picture(title, drift, axes, paths));
}

export function timelineChart({ seconds, buckets }, severity) {
  const first = buckets[0].time, last = buckets.at(-1).time + seconds;
  const margin = Math.max(12 * seconds - (last - first), 0) / 2;
  const { x, y, axes } = frame(first - margin, last + margin, buckets.map(({ flows }) => flows), amount);
  const bars = buckets.map(({ time, flows }) => element("rect",
    { class: `bar ${severity}`, rx: 1, x: x(time), width: Math.max(x(time + seconds) - x(time) - 1.5, 1), y: y(flows), height: Math.max(y(0) - y(flows), 1) },
    element("title", {}, `${moment(time)}: ${flows} flows`)));
  return picture("Flows over time", axes, bars);
}
