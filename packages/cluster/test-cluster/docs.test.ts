export * from "../../../test/accounts-example.ts";
