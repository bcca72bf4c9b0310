const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const unlessNull = (format) => (value) => (value == null ? null : format(value));

export const count = unlessNull((value) => whole.format(value));
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const amount = unlessNull((value) => (typeof value === "number" ? short.format(value) : value));
export const percent = unlessNull((value) => `${short.format(100 * value)}%`);
export const moment = unlessNull((seconds) => new Date(1000 * seconds).toJSON()?.slice(0, 19).replace("T", " "));
export const bytes = unlessNull((value) => {
  const power = Math.min(Math.floor(Math.log10(Math.max(value, 1)) / 3), 4);
  return `${short.format(value / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
});
