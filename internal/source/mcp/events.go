package mcp

import (
	"bufio"
	"bytes"
	"io"
	"iter"
	"mime"
	"net/http"
	"strconv"
	"time"
)

// A resumePoint is what a stream has said about taking it up again.
type resumePoint struct {
	event string
	retry time.Duration
}

func isEventStream(resp *http.Response) bool {
	mediaType, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	return mediaType == "text/event-stream"
}

// events yields the data of the server-sent events that hold messages, each of at most limit
// bytes, and then any error of reading. An event that is cut short counts for nothing.
func events(body io.Reader, limit int, point *resumePoint) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		lines := bufio.NewScanner(body)
		lines.Buffer(nil, limit)
		lines.Split(splitLines())
		var data []byte
		name, event := "", point.event
		for first := true; lines.Scan(); first = false {
			line := lines.Bytes()
			if first {
				line = bytes.TrimPrefix(line, []byte("\uFEFF"))
			}
			field, value, _ := bytes.Cut(line, []byte(":"))
			value = bytes.TrimPrefix(value, []byte(" "))
			switch string(field) {
			case "data":
				if data = append(append(data, value...), '\n'); len(data) > limit {
					yield(nil, bufio.ErrTooLong)
					return
				}
			case "event":
				name = string(value)
			case "id":
				if bytes.IndexByte(value, 0) < 0 {
					event = string(value)
				}
			case "retry":
				if ms, err := strconv.ParseUint(string(value), 10, 31); err == nil {
					point.retry = time.Duration(ms) * time.Millisecond
				}
			}
			if len(line) > 0 {
				continue
			}
			point.event = event
			if (name == "" || name == "message") && len(bytes.TrimSpace(data)) > 0 && !yield(data, nil) {
				return
			}
			data, name = nil, ""
		}
		if err := lines.Err(); err != nil {
			yield(nil, err)
		}
	}
}

// splitLines ends a line at CR, LF or both, and drops one that has no end.
func splitLines() bufio.SplitFunc {
	searched, afterCR := 0, false
	return func(data []byte, _ bool) (int, []byte, error) {
		start := 0
		if afterCR && len(data) > 0 && data[0] == '\n' {
			start = 1
		}
		from := max(start, searched)
		n := bytes.IndexAny(data[from:], "\r\n")
		if n < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		end := from + n
		searched, afterCR = 0, data[end] == '\r'
		return end + 1, data[start:end], nil
	}
}
