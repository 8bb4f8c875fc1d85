/**
 * One HTTP exchange with a model server. It uses node:http directly, at well under half the CPU of Effect's
 * HttpClient. node:http follows no redirect, so the key goes to the configured address alone.
 */
import { type ClientRequest, type IncomingMessage, request, type RequestOptions } from "node:http";
import { Clock, Effect } from "effect";
import { CallError, retryAfter } from "./call-error.ts";
import { type ReplyReader, streamReader, type Verdict, wholeReader } from "./reply-reader.ts";

const readerFor = ({ statusCode = 0, headers }: IncomingMessage, now: number): ReplyReader =>
  statusCode < 300 && !/application\/json|html/.test(headers["content-type"] ?? "")
    ? streamReader()
    : wholeReader(statusCode, retryAfter(headers, now));

/** Interrupting it closes the connection, which is how a server learns to stop generating. */
export const call = (
  target: RequestOptions,
  body: string,
  stallMs: number,
  onReply: (reader: ReplyReader) => void,
): Verdict =>
  Clock.clockWith((clock) => {
    let heardAt = clock.currentTimeMillisUnsafe();
    let outgoing: ClientRequest | undefined;
    let reader: ReplyReader | undefined;
    let readToVerdict = false;

    const broken = (error: CallError): Verdict => reader?.end(error) ?? Effect.fail(error);

    const exchange: Verdict = Effect.callback((resume) => {
      const onError = ({ code = "network error" }: NodeJS.ErrnoException): void =>
        resume(broken(new CallError({ fault: reader ? "cut" : "unreachable", message: code })));

      outgoing = request(target, (response) => {
        heardAt = clock.currentTimeMillisUnsafe();
        const { feed, end } = (reader = readerFor(response, heardAt));
        onReply(reader);
        response.setEncoding("utf8");
        response.on("error", onError);
        response.on("end", () => readToVerdict || resume(end()));
        response.on("data", (chunk: string) => {
          if (readToVerdict) return void response.destroy();
          heardAt = clock.currentTimeMillisUnsafe();
          const verdict = feed(chunk);
          if (!verdict) return;
          // The end of the body normally follows at once and frees the connection for the next call.
          // More data, or the agent's idle timeout, closes it.
          readToVerdict = true;
          response.once("timeout", () => response.destroy());
          resume(verdict);
        });
      });
      outgoing.on("error", onError).end(body);
      return Effect.sync(() => void outgoing?.destroy());
    });

    const watchdog: Verdict = Effect.suspend(() => {
      const left = heardAt + stallMs - clock.currentTimeMillisUnsafe();
      return left > 0
        ? Effect.andThen(Effect.sleep(left), watchdog)
        : broken(new CallError({ fault: "stalled", message: `nothing came for ${stallMs / 1000} s` }));
    });

    return Effect.raceFirst(exchange, watchdog);
  });
