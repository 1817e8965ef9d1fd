"use strict";

// Does in a page what visit.py asks. The page's virtual time stands still while this waits for a request.

(async () => {
  const errors = [];
  addEventListener("error", (event) => errors.push(event.message));
  addEventListener("unhandledrejection", (event) => errors.push(String(event.reason)));

  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });

  /** Red, green and blue from 0 to 255, of colours that are painted over each other. */
  function paint(layers) {
    for (const [colour, opacity] of layers) {
      Object.assign(canvas, { fillStyle: colour, globalAlpha: opacity });
      canvas.fillRect(0, 0, 1, 1);
    }
    return [...canvas.getImageData(0, 0, 1, 1).data.slice(0, 3)];
  }

  function coloursOf(element) {
    const styles = [];
    for (let at = element; at; at = at.parentElement) styles.unshift(getComputedStyle(at));
    const behind = [["white", 1], ...styles.map((style) => [style.backgroundColor, 1])];
    const opacity = styles.reduce((product, style) => product * style.opacity, 1);
    const ink = styles.at(-1)[element instanceof SVGElement ? "fill" : "color"];
    return { text: element.textContent, ink: paint([...behind, [ink, opacity]]), paper: paint(behind) };
  }

  const hasText = (element) => element.getClientRects().length > 0 &&
    [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim());

  const actions = {
    async look() {
      await new Promise((resolve) => setTimeout(resolve, 1000));
      return document.documentElement.outerHTML;
    },
    click: (selector) => document.querySelector(selector).click(),
    colours: () => [...document.body.querySelectorAll("*")].filter(hasText).map(coloursOf),
    boxes: (selector) => [...document.querySelectorAll(selector)].map((each) => each.getBoundingClientRect()),
    darken() {
      for (const rule of [...document.styleSheets].flatMap((sheet) => [...sheet.cssRules])) {
        if (rule.media?.mediaText.includes("dark")) rule.media.mediaText = "all";
      }
    },
    leave() {
      window.setTimeout = () => {};
    },
  };

  for (let answer = null, action; action !== "leave";) {
    const response = await fetch("/visitor", { method: "POST", body: JSON.stringify({ answer, errors }) });
    const request = await response.json();
    action = request.action;
    try {
      answer = await actions[action](request.argument) ?? null;
    } catch (error) {
      errors.push(String(error));
    }
  }
})();
