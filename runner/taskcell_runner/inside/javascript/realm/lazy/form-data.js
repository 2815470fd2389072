export { Blob, File, FormData } from "formdata-node";
