import { createError, input } from "#core";
import { DateTime, Settings } from "luxon";

const timezone = input.context.timezone ?? "UTC";
Settings.defaultZone = timezone;

export const $now = DateTime.now();
if (!$now.isValid) throw createError("InvalidInput", `'${timezone}' is not a known time zone`);
export const $today = $now.startOf("day");

export * from "luxon";
