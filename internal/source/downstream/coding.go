package downstream

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
)

// maxCodings is how many content codings a body may have, one over another.
const maxCodings = 2

var errCoding = errors.New("its content coding is not supported")

// decodeBody undoes the content codings that the transport has left. It undoes only
// gzip, and only if it asked for that itself, which it does not beside a Range.
func decodeBody(resp *http.Response, limit int64) (err error) {
	header := resp.Header["Content-Encoding"]
	if len(header) == 0 {
		return nil
	}
	codings := strings.FieldsFunc(strings.ToLower(strings.Join(header, ",")), func(r rune) bool { return r == ',' || r == ' ' || r == '\t' })
	codings = slices.DeleteFunc(codings, func(coding string) bool { return coding == "identity" })
	raw := bufio.NewReader(resp.Body)
	if _, err := raw.Peek(1); errors.Is(err, io.EOF) { // As for HEAD, 204 and 304.
		return nil
	}
	if len(codings) > maxCodings {
		return fmt.Errorf("%w (%d of them)", errCoding, len(codings))
	}
	body := io.NopCloser(raw)
	for _, coding := range slices.Backward(codings) {
		// Each layer is limited, as one may be huge and hold next to nothing.
		switch coded := http.MaxBytesReader(nil, body, limit); coding {
		case "gzip", "x-gzip":
			body, err = gzip.NewReader(coded)
		case "deflate":
			body, err = zlib.NewReader(coded)
		default:
			err = fmt.Errorf("%w (%.40q)", errCoding, coding)
		}
		if err != nil {
			return err
		}
	}
	resp.ContentLength, resp.Body = -1, struct {
		io.Reader
		io.Closer
	}{body, resp.Body}
	return nil
}

// undecodable reports whether a body's content coding is unknown or damaged.
func undecodable(err error) bool {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	return corrupt || slices.ContainsFunc([]error{errCoding, gzip.ErrHeader, gzip.ErrChecksum, zlib.ErrHeader, zlib.ErrChecksum, zlib.ErrDictionary},
		func(known error) bool { return errors.Is(err, known) })
}
