// These packages ship no types. Our code only passes their exports on.
declare module "assert/*";
declare module "core-js-pure/*";
declare module "path-browserify";
declare module "readable-stream/*";
declare module "util/support/*";
