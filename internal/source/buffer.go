package source

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
)

// chunkSize is the size past which a Buffer starts another piece.
const chunkSize = 32 << 10

// A Buffer collects a part of a request whose size is not known beforehand. It grows
// without copying, so it takes little more than that size. The zero Buffer is empty.
type Buffer struct {
	full [][]byte
	last []byte
	size int
}

// Len returns how many bytes have been written.
func (b *Buffer) Len() int { return b.size }

// Print adds texts.
func (b *Buffer) Print(texts ...string) {
	for _, text := range texts {
		add(b, text)
	}
}

// Write never fails.
func (b *Buffer) Write(data []byte) (int, error) {
	add(b, data)
	return len(data), nil
}

func add[T string | []byte](b *Buffer, text T) {
	for b.size += len(text); len(b.last)+len(text) > chunkSize; {
		room := chunkSize - len(b.last)
		b.full = append(b.full, append(b.last, text[:room]...))
		b.last, text = make([]byte, 0, chunkSize), text[room:]
	}
	b.last = append(b.last, text...)
}

func (b *Buffer) String() string {
	var out strings.Builder
	out.Grow(b.size)
	for _, piece := range b.full {
		out.Write(piece)
	}
	out.Write(b.last)
	return out.String()
}

// NewRequest returns a request whose body is start and then what b holds.
func (b *Buffer) NewRequest(ctx context.Context, method, url string, start []byte) (*http.Request, error) {
	if len(b.full) == 0 { // net/http sends a bytes.Reader along with the headers.
		return http.NewRequestWithContext(ctx, method, url, bytes.NewReader(append(start, b.last...)))
	}
	req, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return nil, err
	}
	pieces := slices.Concat([][]byte{start}, b.full, [][]byte{b.last})
	req.ContentLength = int64(len(start) + b.size)
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(new(net.Buffers(slices.Clone(pieces)))), nil }
	req.Body, err = req.GetBody()
	return req, err
}
