/** `crumble-gateway/telegram`. */
export { telegramPlugin } from "@crumble/telegram/plugin";
