import { render } from "preact";

render(<h1>Crumble Gateway</h1>, document.body);
