// Numbers and times as people read them, in the config's time zone, which the daemon's own sentences use.

const COUNT = new Intl.NumberFormat("en");
const CLOCK = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };

let zone, formats;

/** A zone that has no name which the browser knows is taken as its present offset. Returns the name that is used. */
export function useZone(name, offset) {
  if (zone === name) return zone;
  const fixed = `${offset < 0 ? "-" : "+"}${new Date(Math.abs(offset) * 1000).toISOString().slice(11, 16)}`;
  for (const timeZone of [name, fixed, "UTC"]) {
    const format = (options) => new Intl.DateTimeFormat("en", { ...options, timeZone });
    try {
      formats = {
        seconds: format({ ...CLOCK, second: "2-digit" }),
        minutes: format(CLOCK),
        days: format({ month: "short", day: "numeric" }),
        dates: format({ dateStyle: "medium" }),
        years: format({ year: "numeric" }),
      };
      zone = timeZone;
      break;
    } catch {
      continue;
    }
  }
  return zone;
}

/** For uPlot, which puts its ticks at the whole hours and days of such dates. */
export const zonedDate = (seconds) => uPlot.tzDate(new Date(seconds * 1000), zone);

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
  const isNow = (format) => format.format(date) === format.format(new Date());
  if (isNow(formats.dates)) return formats.seconds.format(date);
  return `${formats[isNow(formats.years) ? "days" : "dates"].format(date)}, ${formats.minutes.format(date)}`;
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
  const clock = (step < 60 ? formats.seconds : formats.minutes).format(date);
  return step >= 86400 || clock === "00:00" ? formats.days.format(date) : clock;
}
