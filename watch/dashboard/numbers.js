// Numbers for people.

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const whole = (number) => number.toLocaleString("en");
const digits = (number, count = 3) => number.toLocaleString("en", { maximumSignificantDigits: count });
const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (part) => `${digits(100 * part, part > 0.99 ? 5 : 2)}%`;
const timeOf = (text) => (text === null ? NaN : Date.parse(text) / 1000);
const clockTime = (text) => (text === null ? "none yet" : text.replace("T", " ").replace(/\.\d+Z$/, ""));

function inUnits(number, units, count = 3) {
  const [size, name] = units.findLast(([least]) => Math.abs(number) >= least) ?? units[0];
  const amount = number / size;
  return number === 0 ? "0" : `${digits(amount, Math.abs(amount) < 100 ? count : 3)}${name}`;
}

const compact = (number, count) => inUnits(number, [[1, ""], [1e3, "k"], [1e6, "M"], [1e9, "G"]], count);
const bytes = (number) => inUnits(number, [[1, " B"], [1e3, " kB"], [1e6, " MB"], [1e9, " GB"]]);
const duration = (seconds) =>
  inUnits(seconds, [[1e-3, " ms"], [1, " s"], [60, " min"], [3600, " h"], [86400, " d"]], 2);
const lagText = (seconds) => (seconds < 0 ? `${duration(-seconds)} ahead` : duration(seconds));
