// The states in which a stream is shown.

export const STATES = ["alarm", "silent", "pending", "unreadable", "paused", "ok", "learning"];

export const isInTrouble = ({ state }) => state === "alarm" || state === "silent";
