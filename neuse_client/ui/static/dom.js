// Building elements. Text always goes in as text.
export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const removeButton = (label, onclick) =>
  element("button", { type: "button", className: "quiet", ariaLabel: label, title: label, onclick }, "✕");

export const seconds = (value) => `${value.toFixed(1)}\u00a0s`;
export const dollars = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD", maximumFractionDigits: 4 }).format;
export const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

/** The class and the words for the verdict of a take or a job. */
export const verdictOf = ({ satisfied, unsure }) =>
  satisfied ? ["good", "Passes"] : unsure ? ["warn", "Cannot tell"] : ["bad", "Fails"];
