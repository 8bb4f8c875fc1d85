/** `crumble-gateway/cluster`. */
export { layer, type Options } from "@crumble/cluster/cluster";
export { ClusterError } from "@crumble/cluster/sharding";
