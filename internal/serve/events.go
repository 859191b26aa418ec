package serve

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/source"
)

// maxLogLine bounds, in bytes, the data of a log line.
const maxLogLine = 64 << 10

var logLevels = []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}

// Notify implements [source.Dialog]. Progress keeps the call alive, whether or not the client wants it.
func (d *dialog) Notify(event source.Event) {
	if _, ok := event.(source.Progress); ok {
		d.clock.Renew()
	}
	if d.call.request.Notify == nil {
		return
	}
	c := d.call.copied()
	switch e := event.(type) {
	case source.SessionBegan:
		if c.request.Client.Session != "" {
			c.request.Notify(c.sessionBegan())
		}
	case source.Progress:
		if sum := e.Done + e.Total; c.request.Client.WantsProgress && !math.IsNaN(sum) && !math.IsInf(sum, 0) {
			e.Message = c.shownRemark(e.Message)
			c.request.Notify(e)
		}
	case source.LogLine:
		wanted := slices.Index(logLevels, c.request.Client.LogLevel)
		if wanted < 0 || slices.Index(logLevels, e.Level) < wanted {
			return
		}
		if e.Logger, e.Data = c.shownRemark(e.Logger), c.shownLogData(e.Data); e.Data != nil {
			c.request.Notify(e)
		}
	}
}

// hidesFields reports whether any of a result is kept from the caller.
func (c *call) hidesFields() bool { return c.compiled.Shape.Filters() || c.compiled.Shape.HidesNames() }

// shownRemark returns what the client may see of a short text that comes with an event. Where
// fields are hidden that is nothing, since text may repeat a value without its name.
func (c *call) shownRemark(text string) string {
	if text == "" || c.hidesFields() {
		return ""
	}
	if text = c.shownText(text); len(text) > maxReason {
		text = strings.ToValidUTF8(text[:maxReason], "") + "…"
	}
	return text
}

// shownLogData returns what the client may see of a log line, on one line, or nil.
// Where fields are hidden, it sees none: the line may hold any value, under any name.
func (c *call) shownLogData(data json.RawMessage) json.RawMessage {
	if c.hidesFields() {
		return nil
	}
	if len(data) > maxLogLine {
		return fmt.Appendf(nil, `"A log message of %d bytes was left out."`, len(data))
	}
	if data = slices.Clone(data); compact(&data) != nil || jsontree.DeeperThan(data, jsontree.MaxResultDepth) {
		return nil
	}
	return c.shownData(data)
}

// shownText puts a service's words under the tool's field rules, and removes the credential.
func (c *call) shownText(text string) string {
	if c.credential.In(jsontree.AppendString(nil, text)) {
		text = string(c.redactor().Redact([]byte(text)))
	}
	switch shown := c.compiled.Shape.FailureOf(c.view.Caller.Claims.Custom, []byte(text)); shown {
	case strings.TrimSpace(text):
		return text
	case "":
		return "[withheld]"
	default:
		return shown
	}
}

// shownData is [call.shownText] for JSON. It returns nil if none of it is known to be safe.
func (c *call) shownData(data json.RawMessage) json.RawMessage {
	shown := []byte(c.compiled.Shape.FailureOf(c.view.Caller.Claims.Custom, c.withoutCredential(data)))
	if !json.Valid(shown) {
		return nil
	}
	return shown
}

// withoutCredential leaves JSON as it is, unless it repeats the credential. See [call.removeCredential].
func (c *call) withoutCredential(data []byte) []byte {
	if c.credential.In(data) {
		return c.redactor().Redact(data)
	}
	return data
}
