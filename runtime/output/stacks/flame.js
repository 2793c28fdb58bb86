"use strict";
const LEAST_LABELLED_PIXELS = 24;
const LEAST_DRAWN_PIXELS = 0.1;

const byId = (id) => document.getElementById(id);
const area = byId("frames");
const frames = Array.from(area.children, (element) => {
    const title = element.firstChild.textContent;
    return {
        element,
        title,
        name: title.slice(0, title.lastIndexOf(" (")),
        x: parseFloat(element.getAttribute("x")),
        y: parseFloat(element.getAttribute("y")),
        width: parseFloat(element.getAttribute("width")),
    };
});
const frameOf = new Map(frames.map((frame) => [frame.element, frame]));
const everything = { x: 0, y: Infinity, width: 100 };
let focused = everything;

function addControl(parent, tag, properties) {
    const element = document.createElementNS("http://www.w3.org/1999/xhtml", tag);
    return parent.appendChild(Object.assign(element, properties));
}

const strip = document.createElementNS("http://www.w3.org/2000/svg", "foreignObject");
strip.setAttribute("width", "100%");
strip.setAttribute("height", "36");
// The header goes above the frames, and stays in sight while a tall graph scrolls.
const header = document.documentElement.appendChild(byId("header"));
header.appendChild(strip);
window.addEventListener("scroll", () => header.setAttribute("transform", `translate(0,${scrollY})`));
const controls = addControl(strip, "div", { id: "controls" });
const matched = addControl(controls, "output", { id: "matched" });
const field = addControl(controls, "input", { id: "search", placeholder: "Search (regex)" });
const reset = addControl(controls, "button", { id: "reset", textContent: "Reset zoom" });

// Frames nest, so one lies within another if its middle does.
function spans(outer, inner) {
    const middle = inner.x + inner.width / 2;
    return outer.x < middle && middle < outer.x + outer.width;
}

function zoom(target) {
    focused = target;
    reset.disabled = target === everything;
    const scale = 100 / target.width;
    for (const frame of frames) {
        const isCaller = frame.y > target.y && spans(frame, target);
        const isInside = frame.y <= target.y && spans(target, frame);
        const width = isCaller ? 100 : frame.width * scale;
        const pixels = (width / 100) * window.innerWidth;
        const isDrawn = (isCaller || isInside) && pixels >= LEAST_DRAWN_PIXELS;
        frame.element.classList.toggle("outside", !isDrawn);
        if (!isDrawn)
            continue;
        frame.element.classList.toggle("caller", isCaller);
        frame.element.classList.toggle("narrow", pixels < LEAST_LABELLED_PIXELS);
        frame.element.setAttribute("x", `${isCaller ? 0 : (frame.x - target.x) * scale}%`);
        frame.element.setAttribute("width", `${width}%`);
    }
}

// Names such as operator( are not regular expressions, and are looked for as they are.
function matcherFor(text) {
    try {
        const pattern = new RegExp(text, "i");
        return (name) => pattern.test(name) || name.includes(text);
    } catch {
        return (name) => name.includes(text);
    }
}

function search() {
    const matches = field.value ? matcherFor(field.value) : () => false;
    const found = frames.filter((frame) => frame.element.classList.toggle("found", matches(frame.name)));
    found.sort((a, b) => a.x - b.x);
    let covered = 0;
    let end = 0;
    for (const frame of found) {
        covered += Math.max(frame.x + frame.width - Math.max(frame.x, end), 0);
        end = Math.max(end, frame.x + frame.width);
    }
    matched.textContent = field.value ? `Matched: ${covered.toFixed(2)}%` : "";
}

const details = byId("details");
const hint = `${details.textContent} Click a frame to zoom; / searches; Esc resets.`.trim();
const frameAt = (event) => frameOf.get(event.target.closest("svg"));
area.addEventListener("click", (event) => zoom(frameAt(event)));
area.addEventListener("mouseover", (event) => (details.textContent = frameAt(event).title));
area.addEventListener("mouseout", () => (details.textContent = hint));
field.addEventListener("input", search);
reset.addEventListener("click", () => zoom(everything));
window.addEventListener("resize", () => zoom(focused));
window.addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
        field.value = "";
        search();
        zoom(everything);
    } else if (event.key === "/" ? event.target !== field : event.key === "f" && event.ctrlKey) {
        event.preventDefault();
        field.focus();
    }
});

details.textContent = hint;
document.documentElement.setAttribute("width", "100%");
zoom(everything);
window.addEventListener("load", () => window.scrollTo(0, document.documentElement.scrollHeight));
