// The chosen variable's charts: its fine bins under its coarse ones, and its bad rates by period.
import { amount, clipped, drag, fixed, html, percent, rate, rateName, svg } from "./dom.js";

const LEFT = 48;
const RIGHT = 10;
const APART_GAP = 16;
const CHARACTER = 6.2;
const HANDLE_ROW = 21;
const BIN_COLOURS = ["#1f3f6e", "#3f9bb8", "#d38b2c", "#8a5fa8", "#6f8f3a", "#b0413e", "#2f6f62", "#c46a9b", "#7a5c3e"];

// A vertical axis that covers `values`, with round ticks. `y` holds a value to the panel.
function axis(values, top, height) {
  const known = values.filter((value) => value != null);
  const [least, most] = known.length ? [Math.min(...known), Math.max(...known)] : [0, 1];
  const span = most - least || Math.abs(most) || 1;
  const rough = span / Math.max(height / 32, 2.5);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((multiple) => multiple * unit >= rough * 0.999);
  const first = Math.ceil(least / step - 1e-9);
  const ticks = Array.from({ length: Math.floor((least + span) / step + 1e-9) - first + 1 }, (_, at) => (first + at) * step);
  const y = (value) => top + height * (1 - Math.min(Math.max((value - least) / span, 0), 1));
  return { y, top, step, ticks, bottom: top + height, shows: (value) => value != null && value >= least && value <= least + span };
}

const tickPercent = (scale) => (value) => percent(value, Math.max(-Math.floor(Math.log10(scale.step * 100) + 1e-9), 0));

function grid(scale, width, title, format) {
  const lines = scale.ticks.map((tick) => [
    svg("line", { class: tick === 0 ? "zero" : "grid", x1: LEFT, x2: width - RIGHT, y1: scale.y(tick), y2: scale.y(tick) }),
    svg("text", { class: "tick end", x: LEFT - 6, y: scale.y(tick) + 3.5 }, format(tick)),
  ]);
  return [lines, title && svg("text", { class: "panel-title", x: 0, y: scale.top - 11 }, title)];
}

// A circle for training, then a square and a diamond, as in the report.
export function marker(sample, x, y) {
  const shapes = ["M-3.4 0a3.4 3.4 0 1 0 6.8 0a3.4 3.4 0 1 0-6.8 0", "M-3-3h6v6h-6z", "M0-4.3 4.3 0 0 4.3-4.3 0z"];
  return svg("path", { class: `marker sample-${sample}`, d: shapes[sample % shapes.length], transform: `translate(${x} ${y})` });
}

// Each fine bin gets a slot of equal width. Missing, special and other bins stand apart, on the right.
function columns(variable, width) {
  const apart = variable.bins.filter((bin) => bin.id < 0 && bin.samples.some((sample) => sample.rows));
  const inside = variable.fine.filter((fine) => fine.bin >= 0);
  const apartWidth = Math.min(62, (width - LEFT - RIGHT) * 0.4 / Math.max(apart.length, 1));
  const end = width - RIGHT - apart.length * apartWidth - (apart.length ? APART_GAP : 0);
  const slot = (end - LEFT) / Math.max(inside.length, 1);
  const edge = (position) => LEFT + position * slot;
  const fine = inside.map((each, at) => ({ ...each, left: edge(at), right: edge(at + 1) }));
  const coarse = variable.bins.flatMap((bin) => {
    const own = fine.filter((each) => each.bin === bin.id);
    return own.length ? [{ ...bin, left: own[0].left, right: own.at(-1).right }] : [];
  });
  const aside = apart.map((bin, at) => {
    const left = end + APART_GAP + at * apartWidth;
    return { ...bin, left, right: left + apartWidth };
  });
  return { fine, coarse, aside, slot, edge };
}

const middle = (column) => (column.left + column.right) / 2;

function rateMarks(layout, scale, onCard) {
  const whisker = (figures, x, kind) =>
    svg("line", { class: kind, x1: x, x2: x, y1: scale.y(figures.low), y2: scale.y(figures.high) });
  const sideBySide = (column) =>
    column.samples.map((figures, sample) => {
      const apart = Math.min(10, (column.right - column.left) / column.samples.length);
      const x = middle(column) + (sample - (column.samples.length - 1) / 2) * apart;
      return figures.rate != null && [whisker(figures, x, `whisker sample-${sample}`), scale.shows(figures.rate) && marker(sample, x, scale.y(figures.rate))];
    });
  if (!onCard) return [...layout.fine, ...layout.aside].map(sideBySide);
  const fine = layout.fine.map(({ samples: [training], ...column }) => training.rate != null && [
    whisker(training, middle(column), "whisker fine"),
    scale.shows(training.rate) && svg("circle", { class: "fine", cx: middle(column), cy: scale.y(training.rate), r: 2.2 }),
  ]);
  const steps = [...layout.coarse, ...layout.aside].map((column) => {
    const level = column.samples[0].rate;
    const step = scale.shows(level) && svg("line", { class: "step", x1: column.left + 1, x2: column.right - 1, y1: scale.y(level), y2: scale.y(level) });
    return [step, sideBySide(column)];
  });
  return [fine, steps];
}

function shareMarks(layout, scale) {
  return [...layout.fine, ...layout.aside].map((column) => {
    const width = Math.min((column.right - column.left) * 0.76 / column.samples.length, 12);
    return column.samples.map(({ share }, sample) => {
      const x = middle(column) + (sample - column.samples.length / 2) * width;
      return svg("rect", { class: `bar sample-${sample}`, x, width, y: scale.y(share), height: scale.bottom - scale.y(share) });
    });
  });
}

function pointMarks(state, layout, scale) {
  return [...layout.coarse, ...layout.aside].map(({ left, right, points, before }) => {
    const [zero, y] = [scale.y(0), scale.y(points)];
    const tone = !state.logistic ? "bar sample-0" : points >= 0 === state.higher_is_safer ? "safe" : "risky";
    const inset = Math.min(3, (right - left) / 5);
    return [
      svg("rect", { class: tone, x: left + inset, width: right - left - 2 * inset, y: Math.min(zero, y), height: Math.abs(zero - y) }),
      before != null && before !== points && svg("line", { class: "before", x1: left, x2: right, y1: scale.y(before), y2: scale.y(before) }),
      svg("text", { class: "value", x: (left + right) / 2, y: points < 0 ? zero - 5 : zero + 13 }, amount(points)),
    ];
  });
}

// Categories are named, and slant where they are crowded. So are ranges if there is room, and otherwise their cuts.
function bottomLabels(variable, layout, y) {
  const fits = (column) => column.label.length * CHARACTER <= column.right - column.left;
  const level = (column) => svg("text", { class: "tick", x: middle(column), y }, clipped(column.label, Math.floor((column.right - column.left) / 5.6)));
  const slanted = (column) => svg("text", { class: "tick end", transform: `translate(${middle(column) + 3} ${y - 4}) rotate(-40)` }, clipped(column.label, 14));
  const named = (some) => some.map(some.every((column) => fits(column) || column.right - column.left > 60) ? level : slanted);
  const aside = named(layout.aside);
  if (!variable.ranges || layout.fine.every(fits)) return [aside, named(layout.fine.filter((_, at) => at % Math.ceil(11 / layout.slot) === 0))];
  const longest = Math.max(...layout.fine.map((column) => column.cut?.length ?? 0));
  const every = Math.ceil((longest * CHARACTER + 10) / layout.slot);
  return [aside, layout.fine.map((column, at) => at > 0 && at % every === 0 && svg("text", { class: "tick", x: column.left, y }, column.cut))];
}

function flag(text, y, bottom) {
  const box = svg("rect", { y, height: 17, rx: 3 });
  const words = svg("text", { y: y + 12.2 });
  const write = (shown) => {
    const width = shown.length * CHARACTER + 12;
    words.textContent = shown;
    box.setAttribute("x", -width / 2);
    box.setAttribute("width", width);
  };
  write(text);
  return { write, parts: [svg("line", { y1: y + 17, y2: bottom }), box, words] };
}

// A cut is a slider over the edges of the fine bins, between its neighbours.
function handle(variable, layout, cut, bottom, edit) {
  const { write, parts } = flag(layout.fine[cut.at].cut, cut.row * HANDLE_ROW + 2, bottom);
  const grip = svg("rect", { class: "grip", x: -5, width: 10, y: cut.row * HANDLE_ROW + 2, height: bottom - cut.row * HANDLE_ROW });
  let shown = cut.at;
  const show = (at) => {
    shown = Math.min(Math.max(at, cut.first), cut.last);
    write(layout.fine[shown].cut);
    node.setAttribute("transform", `translate(${layout.edge(shown)} 0)`);
    node.setAttribute("aria-valuenow", shown);
    node.setAttribute("aria-valuetext", layout.fine[shown].cut);
    node.classList.toggle("moved", shown !== cut.at);
  };
  const commit = () => shown !== cut.at && edit("move_cut", { cut: layout.fine[cut.at].cut, to: layout.fine[shown].cut });
  const onkeydown = (event) => {
    const merge = () => edit("merge", { bins: [cut.bin - 1, cut.bin] });
    const action = {
      ArrowLeft: () => show(shown - 1), ArrowRight: () => show(shown + 1), Home: () => show(cut.first), End: () => show(cut.last),
      Enter: commit, Escape: () => show(cut.at), Delete: merge, Backspace: merge,
    }[event.key];
    if (action) event.preventDefault();
    action?.();
  };
  const onpointerdown = (event) =>
    drag(event, (moved) => show(nearestEdge(moved, node.ownerSVGElement, layout)), (released) => (released ? commit() : show(cut.at)));
  const slider = { role: "slider", tabindex: 0, "aria-label": `Cut ${cut.bin} of ${variable.name}`, "aria-valuemin": cut.first, "aria-valuemax": cut.last };
  const live = { ...slider, "data-key": `cut ${cut.bin}`, onkeydown, onpointerdown, onblur: () => show(cut.at) };
  const node = svg("g", variable.editable ? { class: "cut", ...live } : { class: "cut locked" }, parts, grip);
  show(cut.at);
  return node;
}

const nearestEdge = (event, chart, layout) => Math.round((event.clientX - chart.getBoundingClientRect().left - LEFT) / layout.slot);

// Each cut's edge, how far it can move, and the first row of flags in which it overlaps no other.
function cutsOf(layout) {
  const edges = layout.fine.flatMap((column, at) => (at && column.bin !== layout.fine[at - 1].bin ? [at] : []));
  const taken = [];
  return edges.map((at, index) => {
    const half = (layout.fine[at].cut.length * CHARACTER + 14) / 2;
    const free = taken.findIndex((right) => right <= layout.edge(at) - half);
    const row = free >= 0 ? free : taken.length < 4 ? taken.length : index % 4;
    taken[row] = layout.edge(at) + half;
    return { at, row, bin: layout.fine[at].bin, first: (edges[index - 1] ?? 0) + 1, last: (edges[index + 1] ?? layout.fine.length) - 1 };
  });
}

// A faint cut follows the pointer over the free edges, and a double click makes it real.
function offerSplits(chart, layout, cuts, top, bottom, edit) {
  const { write, parts } = flag("", top, bottom);
  const ghost = svg("g", { class: "ghost", visibility: "hidden" }, parts);
  const freeEdge = (event) => {
    const at = nearestEdge(event, chart, layout);
    const isFree = at > 0 && at < layout.fine.length && !cuts.some((cut) => cut.at === at);
    return isFree && !event.target.closest(".cut") ? at : null;
  };
  chart.insertBefore(ghost, chart.querySelector(".cut"));
  chart.addEventListener("pointerleave", () => ghost.setAttribute("visibility", "hidden"));
  chart.addEventListener("pointermove", (event) => {
    const at = freeEdge(event);
    ghost.setAttribute("visibility", at ? "visible" : "hidden");
    if (!at) return;
    ghost.setAttribute("transform", `translate(${layout.edge(at)} 0)`);
    write(`+ ${layout.fine[at].cut}`);
  });
  chart.addEventListener("dblclick", (event) => freeEdge(event) && edit("split", { at: layout.fine[freeEdge(event)].cut }));
}

function tooltip(state, column, top, bottom) {
  const lines = column.samples.map((figures, sample) =>
    `${state.samples[sample].name}: ${fixed(figures.rows, 0)} rows, ${rateName(state).toLowerCase()} ${rate(state, figures.rate)}`
    + (figures.rate == null ? "" : ` (${rate(state, figures.low)} to ${rate(state, figures.high)})`));
  const area = { class: "slot", x: column.left, width: column.right - column.left, y: top, height: bottom - top };
  return svg("rect", area, svg("title", {}, [column.label, ...lines].join("\n")));
}

export function binChart(state, width, edit) {
  const { variable } = state;
  const layout = columns(variable, width);
  const cuts = variable.ranges && variable.on_card ? cutsOf(layout) : [];
  const coarse = [...layout.coarse, ...layout.aside];
  const drawn = [...layout.fine, ...layout.aside];
  const top = variable.on_card ? (Math.max(0, ...cuts.map((cut) => cut.row)) + 1) * HANDLE_ROW + 4 : 0;
  // A handful of rows can have any rate, which would flatten all the others. Such a rate may be off the chart.
  const marked = (variable.on_card ? coarse : drawn).flatMap((column) => column.samples);
  const all = [...marked, ...layout.fine.map((column) => column.samples[0])];
  const enough = all.filter((figures) => figures.rows >= 20);
  const ends = marked.filter((figures) => figures.rows >= 100).flatMap((figures) => [figures.low, figures.high]);
  const rates = axis([state.logistic ? 0 : null, ...ends, ...(enough.length ? enough : all).map((figures) => figures.rate)], top + 24, 190);
  const shares = axis([0, ...drawn.flatMap((column) => column.samples.map((figures) => figures.share))], rates.bottom + 34, 54);
  const points = variable.on_card && axis([0, ...coarse.flatMap((column) => [column.points, column.before])], shares.bottom + 42, 76);
  const bottom = (points || shares).bottom + (points ? 18 : 0);
  const labels = bottomLabels(variable, layout, bottom + 15);
  const slants = labels.flat().some((label) => label && label.hasAttribute("transform"));
  const bands = variable.on_card && layout.coarse.map((column, at) => [
    at % 2 === 1 && svg("rect", { class: "band", x: column.left, width: column.right - column.left, y: top, height: bottom - top }),
    !variable.ranges && svg("text", { class: "tick", x: middle(column), y: top - 6 }, column.right - column.left > 40 ? `bin ${column.id}` : column.id),
  ]);
  const chart = svg(
    "svg",
    { class: "bin-chart", width, height: bottom + (slants ? 72 : 22), role: "group", "aria-label": `The bins of ${variable.name}` },
    bands,
    grid(rates, width, rateName(state), state.logistic ? tickPercent(rates) : amount),
    grid(shares, width, "Share", tickPercent(shares)),
    points && [grid({ ...points, ticks: [0], top: points.top - 8 }, width, "Points", amount), pointMarks(state, layout, points)],
    shareMarks(layout, shares),
    rateMarks(layout, rates, variable.on_card),
    labels,
    drawn.map((column) => tooltip(state, column, top, bottom)),
    cuts.map((cut) => handle(variable, layout, cut, bottom, edit)),
  );
  if (variable.editable && variable.ranges) offerSplits(chart, layout, cuts, top, bottom, edit);
  return chart;
}

const swatch = (...marks) => svg("svg", { width: 16, height: 12, "aria-hidden": "true" }, marks);

export function chartLegend(state) {
  const fine = swatch(svg("line", { class: "whisker fine", x1: 8, x2: 8, y1: 0, y2: 12 }), svg("circle", { class: "fine", cx: 8, cy: 6, r: 2.2 }));
  const before = swatch(svg("line", { class: "before", x1: 0, x2: 16, y1: 6, y2: 6 }));
  return html(
    "ul",
    { class: "legend" },
    state.samples.map((sample, at) => html("li", {}, swatch(marker(at, 8, 6)), sample.name)),
    state.variable.on_card && html("li", {}, fine, "fine bins"),
    state.variable.bins.some((bin) => bin.samples[0].rows && bin.before != null && bin.before !== bin.points) && html("li", {}, before, "points before"),
    html("li", {}, "95% intervals"),
  );
}

export function periodChart(state, width) {
  const { periods, bins } = state.variable;
  const lines = bins.map((bin, at) => ({ bin, rates: periods.rates[at] })).filter(({ rates }) => rates.some((each) => each != null));
  const scale = axis([state.logistic ? 0 : null, ...lines.flatMap((line) => line.rates)], 10, 150);
  const step = (width - LEFT - RIGHT) / periods.labels.length;
  const x = (at) => LEFT + (at + 0.5) * step;
  const every = Math.ceil((Math.max(...periods.labels.map((label) => Math.min(label.length, 14))) * CHARACTER + 10) / step);
  const look = (bin) => ({ stroke: bin.id < 0 ? "#5d6878" : BIN_COLOURS[bin.id % BIN_COLOURS.length], "stroke-dasharray": bin.id < 0 && ["5 3", "1.5 3", "8 3 2 3"][(-1 - bin.id) % 3] });
  const drawn = lines.map(({ bin, rates }) => {
    const path = rates.map((value, at) => (value == null ? "" : `${rates[at - 1] == null ? "M" : "L"}${x(at)} ${scale.y(value)}`)).join("");
    const dots = rates.map((value, at) => value != null && svg(
      "circle",
      { cx: x(at), cy: scale.y(value), r: 2.6, fill: look(bin).stroke },
      svg("title", {}, `${bin.label}, ${periods.labels[at]}: ${rate(state, value)}`),
    ));
    return [svg("path", { class: "trend", d: path, ...look(bin) }), dots];
  });
  const labels = periods.labels.map((label, at) => at % every === 0 && svg("text", { class: "tick", x: x(at), y: scale.bottom + 16 }, clipped(label, 14)));
  const key = ({ bin }) => html("li", { title: bin.label }, swatch(svg("path", { class: "trend", d: "M0 6h16", ...look(bin) })), clipped(bin.label, 28));
  return [
    svg("svg", { class: "period-chart", width, height: scale.bottom + 24, role: "img", "aria-label": `${rateName(state)} of each bin by ${periods.by}` },
      grid(scale, width, null, state.logistic ? tickPercent(scale) : amount), drawn, labels),
    html("ul", { class: "legend" }, lines.map(key)),
  ];
}
