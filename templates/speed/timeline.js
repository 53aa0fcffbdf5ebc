"use strict";
const GUTTER = 128, AXIS = 26, LANE = 24, CORE_GAP = 12, FIRST_TILES = 4, NARROWEST = 0.01;
const tip = document.getElementById("tip");

function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue("--" + name);
}

function endOf(event) {
  return event[0] + event[1];
}

function tickStep(span, width) {
  const rough = (span * 90) / width, power = 10 ** Math.floor(Math.log10(rough));
  return power * [1, 2, 5, 10].find((factor) => power * factor >= rough);
}

class Timeline {
  constructor(card, data) {
    this.data = data;
    this.canvas = card.querySelector("canvas");
    const cores = [...new Set(data.lanes.map((lane) => lane.core))];
    data.lanes.forEach((lane, at) => (lane.top = AXIS + at * LANE + cores.indexOf(lane.core) * CORE_GAP));
    this.height = AXIS + data.lanes.length * LANE + (cores.length - 1) * CORE_GAP;
    const cuts = data.lanes.filter((lane) => lane.isCut).map((lane) => endOf(lane.events.at(-1)));
    const stores = data.lanes.find((lane) => lane.pipe === "mte3")?.events ?? [];
    const views = {
      whole: () => this.show(0, data.end),
      start: () => this.show(0, stores.length > FIRST_TILES ? endOf(stores[FIRST_TILES - 1]) : data.end),
      in: () => this.zoom(0.5, (this.from + this.to) / 2),
      out: () => this.zoom(2, (this.from + this.to) / 2),
    };
    card.querySelectorAll("button").forEach((button) => (button.onclick = views[button.dataset.view]));
    this.listen();
    this.show(0, Math.min(data.end, ...cuts));
  }

  listen() {
    const canvas = this.canvas;
    const onWheel = (event) => {
      if (event.ctrlKey || event.metaKey) {
        event.preventDefault();
        this.zoom(Math.exp(Math.sign(event.deltaY) * 0.2), this.timeAt(event.offsetX));
      }
    };
    canvas.addEventListener("wheel", onWheel, { passive: false });
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.held = this.timeAt(event.offsetX);
    };
    canvas.onpointermove = (event) => {
      if (canvas.hasPointerCapture(event.pointerId)) {
        const shift = this.held - this.timeAt(event.offsetX);
        this.show(this.from + shift, this.to + shift);
      }
      this.point(event);
    };
    canvas.onpointerleave = () => (tip.hidden = true);
    addEventListener("resize", () => this.draw());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
  }

  xOf(time) {
    return GUTTER + ((time - this.from) / (this.to - this.from)) * (this.canvas.clientWidth - GUTTER);
  }

  timeAt(x) {
    return this.from + ((x - GUTTER) / (this.canvas.clientWidth - GUTTER)) * (this.to - this.from);
  }

  show(from, to) {
    const span = Math.min(to - from, this.data.end);
    this.from = Math.max(0, Math.min(from, this.data.end - span));
    this.to = this.from + span;
    this.draw();
  }

  zoom(factor, around) {
    factor = Math.max(factor, NARROWEST / (this.to - this.from));
    this.show(around - (around - this.from) * factor, around + (this.to - around) * factor);
  }

  point(pointer) {
    const lane = this.data.lanes.find((each) => pointer.offsetY >= each.top && pointer.offsetY < each.top + LANE);
    const time = this.timeAt(pointer.offsetX), slack = this.timeAt(pointer.offsetX + 1) - time;
    const event = pointer.offsetX >= GUTTER && lane?.events.find((each) => each[0] - slack <= time && time <= endOf(each));
    tip.hidden = !event;
    if (event) {
      const [name, source] = this.data.labels[event[2]];
      tip.textContent = `${name}  ${source}\n${event[1].toFixed(3)} µs, from ${event[0].toFixed(3)} µs`;
      tip.style.left = Math.min(pointer.clientX + 12, innerWidth - tip.offsetWidth - 20) + "px";
      tip.style.top = pointer.clientY + 16 + "px";
    }
  }

  draw() {
    const canvas = this.canvas, width = canvas.clientWidth, pen = canvas.getContext("2d");
    canvas.style.height = this.height + "px";
    [canvas.width, canvas.height] = [width * devicePixelRatio, this.height * devicePixelRatio];
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "12px system-ui, sans-serif";
    pen.textBaseline = "middle";
    this.drawAxis(pen, width);
    for (const lane of this.data.lanes) {
      pen.fillStyle = colour("ink");
      pen.fillText(lane.pipe === "scalar" ? "core " + lane.core : "", 0, lane.top + LANE / 2);
      pen.fillStyle = colour("quiet");
      pen.fillText(lane.title, 60, lane.top + LANE / 2);
      this.drawLane(pen, lane, width);
      if (lane.pipe === "scalar" && lane.events.length > 0) {
        this.drawLaunch(pen, lane, width);
      }
    }
  }

  drawAxis(pen, width) {
    const step = tickStep(this.to - this.from, width - GUTTER);
    for (let tick = Math.ceil(this.from / step); tick * step <= this.to; ++tick) {
      const x = Math.round(this.xOf(tick * step)), text = `${+(tick * step).toPrecision(8)} µs`;
      pen.fillStyle = colour("rule");
      pen.fillRect(x, 4, 1, this.height);
      pen.fillStyle = colour("quiet");
      pen.fillText(x + 4 + pen.measureText(text).width < width ? text : "", x + 4, 11);
    }
  }

  // Until a core's first instruction.
  drawLaunch(pen, lane, width) {
    const room = Math.min(this.xOf(lane.events[0][0]), width) - GUTTER - 1;
    if (room > 0) {
      pen.fillStyle = colour("rule");
      pen.fillRect(GUTTER, lane.top + 3, room, LANE - 6);
      pen.fillStyle = colour("quiet");
      pen.fillText(room > 48 ? "launch" : "", GUTTER + 4, lane.top + LANE / 2);
    }
  }

  drawLane(pen, lane, width) {
    const fill = colour(lane.pipe), ink = colour("on-colour");
    for (const event of lane.events) {
      const left = Math.max(this.xOf(event[0]), GUTTER), room = Math.min(this.xOf(endOf(event)), width) - left;
      if (room > 0) {
        const name = this.data.labels[event[2]][0];
        pen.fillStyle = fill;
        pen.fillRect(left, lane.top + 3, room > 6 ? room - 1 : room, LANE - 6);
        if (room > 24 && room > pen.measureText(name).width + 6) {
          pen.fillStyle = ink;
          pen.fillText(name, left + 3, lane.top + LANE / 2);
        }
      }
    }
    if (lane.isCut) {
      pen.strokeStyle = fill;
      pen.beginPath();
      for (let x = Math.max(this.xOf(endOf(lane.events.at(-1))), GUTTER); x < width; x += 8) {
        pen.moveTo(x, lane.top + LANE - 3);
        pen.lineTo(x + 8, lane.top + 3);
      }
      pen.stroke();
    }
  }
}

const timelines = JSON.parse(document.getElementById("timelines").textContent);
document.querySelectorAll(".timeline").forEach((card, at) => new Timeline(card, timelines[at]));
