/*! The Helix console. Includes Preact, copyright (c) 2015-present Jason Miller, under the MIT licence. */
import { render } from "preact";
import { App } from "./app";
import { revealHiddenCharacters } from "./lib/reveal";
import "./styles/base.css";
import "./styles/shell.css";
import "./styles/kit.css";
import "./styles/runs.css";
import "./styles/reviews.css";
import "./styles/missions.css";
import "./styles/charts.css";

revealHiddenCharacters();
render(<App />, document.getElementById("app") as HTMLElement);
