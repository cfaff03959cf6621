// Numbers and times as people read them, in the browser's time zone.

const COUNT = new Intl.NumberFormat("en");
const CLOCK = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const SECONDS = new Intl.DateTimeFormat("en", { ...CLOCK, second: "2-digit" });
const MINUTES = new Intl.DateTimeFormat("en", CLOCK);
const DAYS = new Intl.DateTimeFormat("en", { month: "short", day: "numeric" });
const YEARS = new Intl.DateTimeFormat("en", { dateStyle: "medium" });

export const count = (n) => COUNT.format(n);
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** Smaller numbers are only what is left of the floor that keeps a constant's variance above 0. */
export const NEGLIGIBLE = 1e-30;

export function number(x, digits = 4) {
  const rounded = Math.abs(x) < NEGLIGIBLE ? 0 : Number(x.toPrecision(digits));
  const size = Math.abs(rounded);
  return (size >= 1e9 || (size && size < 1e-4) ? rounded.toExponential() : String(rounded)).replace(/^-/, "−");
}

/** Never rounds a doubt away. */
export function probability(p) {
  return p > 0.999 ? "> 0.999" : p < 0.001 ? "< 0.001" : number(p, 3);
}

export function moment(seconds) {
  const date = new Date(seconds * 1000);
  const today = date.toDateString() === new Date().toDateString();
  const days = date.getFullYear() === new Date().getFullYear() ? DAYS : YEARS;
  return today ? SECONDS.format(date) : `${days.format(date)}, ${MINUTES.format(date)}`;
}

export function duration(seconds) {
  const whole = Math.max(0, Math.floor(seconds));
  const [minutes, hours, days] = [60, 3600, 86400].map((size) => Math.floor(whole / size));
  if (whole < 120) return `${whole} s`;
  if (minutes < 120) return `${minutes} min`;
  if (hours < 48) return minutes % 60 ? `${hours} h ${minutes % 60} min` : `${hours} h`;
  return hours % 24 ? `${days} d ${hours % 24} h` : `${days} d`;
}

export const ago = (time, now) => (now - time < 2 ? "now" : `${duration(now - time)} ago`);

/** A label on a time axis whose ticks are `step` seconds apart. */
export function tick(seconds, step) {
  const date = new Date(seconds * 1000);
  const clock = (step < 60 ? SECONDS : MINUTES).format(date);
  return step >= 86400 || clock === "00:00" ? DAYS.format(date) : clock;
}
