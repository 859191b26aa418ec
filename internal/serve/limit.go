package serve

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/cut"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/source"
)

// limit returns an answer that is within the tool's result limit. If that is not all of
// it, the whole is held for read_result, and is what the record captures.
func (c *call) limit(ctx context.Context, a *answer) (*answer, *failure) {
	tokens := c.compiled.ResultLimit
	if tokens == 0 {
		return a, nil
	}
	whole := c.result(a, nil)
	size := max(int64(len(a.envelope)), int64(len(whole.Text)+len(whole.Structured))) + sizeOf(whole.Content)
	if size <= int64(tokens) { // No token is less than a byte.
		return a, nil
	}
	meter := cut.NewMeter(c.Tokenizer, tokens)
	if failed := c.reserveMore(ctx, c.holdingBytes(size)+meter.WorkBytes(size)); failed != nil {
		return nil, failed
	}
	if meter.Fits(whole.Structured) && meter.Fits(readableText(whole)) {
		return a, nil
	}

	h, short := c.setAside(a, meter)
	p := piece{call: c, meter: meter, beside: short, rest: readArguments{ExecutionID: c.ids.Execution}, withheld: h.sections()}
	short, isCut := p.fit(ctx, cut.Whole(h.results))
	if !isCut {
		return short, nil
	}
	c.whole, c.note = whole, fmt.Sprintf("the result was cut to %d tokens", tokens)
	c.leaveTurn()
	if err := c.hold(ctx, h); err != nil {
		c.note += ", and could not be held (" + err.Error() + ")"
		c.Logger.Warn("mcpgov: a result that was cut could not be held", "executionId", c.ids.Execution, "error", err)
		p.lost = true
		short, _ = p.fit(ctx, cut.Whole(h.results))
	}
	return short, nil
}

// readableText returns what a model reads of a result's content. Images, other bytes and
// what is for the user alone are not text to it, and are not cut.
func readableText(r *Result) []byte {
	text := []byte(r.Text)
	if r.TextIsStructured {
		text = slices.Clip(r.Structured)
	}
	for _, block := range r.Content {
		if source.ForUserAlone(block) {
			continue
		}
		if own := jsontree.Root(block).Get("text"); own.Exists() {
			text = append(text, own.Chars()...)
		} else if isReadable(block) {
			text = append(text, block...)
		}
	}
	return text
}

// setAside divides an answer that is too long into what is held, and what goes along with
// its results whole. Only results are cut: headers and content stay if they are small.
func (c *call) setAside(a *answer, meter *cut.Meter) (heldResult, *answer) {
	h := heldResult{
		ToolID: c.tool.ID(), PublisherID: c.tool.PublisherID(), Limit: meter.Limit(),
		Basis: c.view.Basis(c.tool), Provenance: a.provenance, results: a.results(),
	}
	short := &answer{provenance: a.provenance, headers: a.headers, meta: a.meta}
	if !meter.IsSmall(a.headers) {
		h.Headers, short.headers = a.headers, nil
	}

	content := a.content
	if results, repeats := resultsInText(a); repeats {
		h.results, content = results, slices.DeleteFunc(slices.Clone(content), func(block json.RawMessage) bool {
			return jsontree.Root(block).Get("text").Exists() && !source.ForUserAlone(block)
		})
	}
	small := meter.IsSmall(readableText(&Result{Content: content}))
	for _, block := range content {
		if small || !isReadable(block) || source.ForUserAlone(block) {
			short.content = append(short.content, block)
		} else {
			h.Content = append(h.Content, block)
		}
	}
	return h, short
}

// resultsInText reports whether a service's text says the same as its results, and returns
// those. A list or an object that came only as text is returned as JSON, to be cut as such.
func resultsInText(a *answer) (results json.RawMessage, repeats bool) {
	if !a.ownContent {
		return nil, false
	}
	text, results := json.RawMessage(source.TextOf(a.content)), a.results()
	if results[0] != '"' || !bytes.Equal(jsontree.Root(results).Chars(), text) {
		return results, sameJSON(results, text)
	}
	if compact(&text) == nil && (text[0] == '[' || text[0] == '{') && !jsontree.DeeperThan(text, jsontree.MaxResultDepth) {
		return text, true
	}
	return results, true
}
