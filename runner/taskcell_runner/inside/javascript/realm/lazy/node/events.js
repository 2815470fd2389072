export { default } from "events";
