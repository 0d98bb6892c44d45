/** A long list whose rows differ in height. Only the blocks of rows near the viewport are in the page. */

import type { ComponentChildren, RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Button } from "./kit";

const BLOCK_ROWS = 8;
/** Stands in for a row's height until its block has been drawn once. */
const GUESSED_ROW_PX = 90;
const NEAR_END_PX = 24;

interface BlockProps {
  scroller: RefObject<HTMLElement>;
  pinned: boolean;
  draw: () => ComponentChildren;
}

function Block({ scroller, pinned, draw }: BlockProps) {
  const element = useRef<HTMLDivElement>(null);
  const [near, setNear] = useState(false);
  const height = useRef(BLOCK_ROWS * GUESSED_ROW_PX);
  useLayoutEffect(() => {
    const notice = (entries: IntersectionObserverEntry[]) => {
      const { isIntersecting, boundingClientRect } = entries.at(-1) as IntersectionObserverEntry;
      height.current = boundingClientRect.height;
      setNear(isIntersecting);
    };
    const observer = new IntersectionObserver(notice, { root: scroller.current, rootMargin: "800px 0px" });
    observer.observe(element.current as Element);
    return () => observer.disconnect();
  }, []);
  const drawn = near || pinned;
  return (
    <div ref={element} style={{ height: drawn ? "" : `${height.current}px` }}>
      {drawn && draw()}
    </div>
  );
}

interface WindowedProps<T> {
  label: string;
  rows: T[];
  draw: (row: T, index: number) => ComponentChildren;
  /** Whenever this changes, the list goes back to following its end. */
  followKey: unknown;
}

/** It follows its end until the user scrolls up or opens something. */
export function Windowed<T>({ label, rows, draw, followKey }: WindowedProps<T>) {
  const scroller = useRef<HTMLElement>(null);
  const state = useRef({ following: true, top: 0 }).current;
  const [away, setAway] = useState(false);

  const keepUp = () => {
    const element = scroller.current;
    if (!element) return;
    if (state.following) element.scrollTop = element.scrollHeight;
    state.top = element.scrollTop;
    setAway(element.scrollHeight - element.scrollTop - element.clientHeight > NEAR_END_PX);
  };
  const follow = () => {
    state.following = true;
    keepUp();
  };
  const onScroll = () => {
    const { scrollHeight, scrollTop, clientHeight } = scroller.current as HTMLElement;
    const atEnd = scrollHeight - scrollTop - clientHeight <= NEAR_END_PX;
    state.following = atEnd || (state.following && scrollTop >= state.top);
    state.top = scrollTop;
    setAway(!state.following);
  };

  useLayoutEffect(follow, [followKey]);
  useLayoutEffect(() => {
    const element = scroller.current as HTMLElement;
    const observer = new ResizeObserver(keepUp);
    observer.observe(element);
    observer.observe(element.firstElementChild as Element);
    element.addEventListener("click", (event) => {
      if ((event.target as Element).closest("summary, button")) state.following = false;
    });
    return () => observer.disconnect();
  }, []);

  const blocks = Math.ceil(rows.length / BLOCK_ROWS);
  return (
    <div class="windowed">
      <section ref={scroller} aria-label={label} onScroll={onScroll}>
        <div>
          {Array.from({ length: blocks }, (_, block) => {
            const first = block * BLOCK_ROWS;
            const drawRows = () =>
              rows.slice(first, first + BLOCK_ROWS).map((row, index) => draw(row, first + index));
            return <Block key={first} scroller={scroller} pinned={block >= blocks - 2} draw={drawRows} />;
          })}
        </div>
      </section>
      {away && (
        <Button icon="down" onClick={follow}>
          Latest
        </Button>
      )}
    </div>
  );
}
