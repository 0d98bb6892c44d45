import { type ComponentChildren, options } from "preact";

/** Control characters, and those that reorder what follows them. Tabs and line ends stay. */
const HIDDEN = /[^\P{Cc}\t\n\r]|[\u202a-\u202e\u2066-\u2069]/gu;

const label = (character: string) =>
  `‹U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}›`;

function reveal(children: ComponentChildren): ComponentChildren {
  if (typeof children === "string") return children.replace(HIDDEN, label);
  return Array.isArray(children) ? children.map(reveal) : children;
}

/** Has all text on the page show its hidden characters, so that a reviewer reads what will be sent. */
export function revealHiddenCharacters() {
  options.vnode = (node) => {
    if (typeof node.type === "string") node.props.children = reveal(node.props.children);
  };
}
