// Times, lengths and shares as people read them.

/** 1:02:03.4, or 2:03.4 within the first hour. */
export function clock(seconds, decimals = 1) {
  const total = Number(Math.max(seconds, 0).toFixed(decimals));
  const [hours, minutes] = [Math.floor(total / 3600), Math.floor(total / 60) % 60];
  const rest = (total % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

export const span = (start, end) => `${clock(start)} – ${clock(end)}`;

export function duration(seconds) {
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  const [whole, minutes] = [Math.round(seconds), Math.round(seconds / 60)];
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);

const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const TIME_OF_DAY = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });

export const moment = (time) => MOMENT.format(new Date(time));

export const timeOfDay = (time) => TIME_OF_DAY.format(new Date(time));

export const counted = (count, noun, plural = `${noun}s`) => `${count} ${count === 1 ? noun : plural}`;

/** How a copy differs from its reference. */
export function edits(copy) {
  const speed = Math.abs(copy.speed - 1) >= 0.01 && `${copy.speed.toFixed(2)}× speed`;
  return [copy.mirrored && "mirrored", speed].filter(Boolean).join(", ");
}
