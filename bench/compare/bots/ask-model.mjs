/**
 * The model call of the bots beside this file.
 * @param {string} baseUrl
 * @param {string} content
 * @returns {Promise<string>}
 */
export const askModel = async (baseUrl, content) => {
  const response = await fetch(`${baseUrl}/chat/completions`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ model: "test", messages: [{ role: "user", content }] }),
  });
  const { choices } = /** @type {any} */ (await response.json());
  return choices[0].message.content;
};
