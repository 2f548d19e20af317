/** No input has a name, so nothing could put the token into a URL. */
export const MARKUP = /* HTML */ `
  <header>
    <h1>Breakwater</h1>
    <span id="namespace" class="tag" hidden></span>
    <span id="status" role="status"></span>
    <button id="sign-out" class="quiet" hidden>Sign out</button>
  </header>

  <form id="sign-in" class="card" hidden>
    <h2>Sign in</h2>
    <label>Admin token <input id="token" type="password" autocomplete="off" required /></label>
    <button>Sign in</button>
    <p id="sign-in-result" class="bad" role="alert"></p>
  </form>

  <main hidden>
    <div id="tiles" class="wide"></div>
    <section class="wide" aria-label="Findings"><div id="findings"></div></section>
    <section class="card half">
      <h2>Hit rate <small>reads that cost the origin nothing</small></h2>
      <svg id="hit-chart" role="img" aria-label="Hit rate over time"></svg>
    </section>
    <section class="card half">
      <h2>Origin load <small>loads a second</small></h2>
      <svg id="load-chart" role="img" aria-label="Origin load over time"></svg>
    </section>
    <section class="card wide">
      <h2>Fields <small>last minute</small></h2>
      <div id="fields" class="table"></div>
    </section>
    <section class="card half">
      <h2>Invalidations</h2>
      <form id="invalidate" class="row">
        <input id="tag" aria-label="Tag" placeholder="Product:1, Product[] or Product" required />
        <button>Invalidate</button>
      </form>
      <p id="invalidate-result" role="status"></p>
      <div id="invalidations" class="table"></div>
    </section>
    <section class="card half">
      <h2>Hottest keys <small>last minute, from a sample</small></h2>
      <div id="hot-keys" class="table"></div>
    </section>
    <section class="card wide">
      <h2>Explain a query <small>its data is not shown</small></h2>
      <form id="explain">
        <textarea
          id="query"
          aria-label="Query"
          rows="3"
          spellcheck="false"
          placeholder="{ product(id: 1) { name } }"
          required
        ></textarea>
        <div class="row">
          <input id="variables" aria-label="Variables" placeholder="Variables, as JSON" />
          <input
            id="header"
            aria-label="Header"
            type="password"
            autocomplete="off"
            placeholder="header: value"
          />
          <button>Explain</button>
        </div>
      </form>
      <p id="explain-result" role="status"></p>
      <div id="explanation" class="table"></div>
    </section>
    <section class="card half">
      <h2>Most invalidated tags <small>last minute</small></h2>
      <div id="hot-tags" class="table"></div>
    </section>
    <section class="card half">
      <h2>Held locks</h2>
      <div id="locks" class="table"></div>
    </section>
    <section class="card wide">
      <h2>Instances</h2>
      <div id="members" class="table"></div>
    </section>
  </main>
`;
