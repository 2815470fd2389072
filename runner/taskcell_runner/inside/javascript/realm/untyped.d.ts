// These packages ship no types. Our code only passes their exports on.
declare module "core-js-pure/*";
declare module "path-browserify";
declare module "readable-stream/*";
