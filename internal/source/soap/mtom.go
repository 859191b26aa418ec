package soap

import (
	"bytes"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/url"
	"strings"
)

var include = xml.Name{Space: "http://www.w3.org/2004/08/xop/include", Local: "Include"}

// unpack is parse for a response that may be an MTOM package, whose attachments
// it puts back into their elements as base64.
func unpack(contentType string, body []byte) (*node, error) {
	mediaType, params, _ := mime.ParseMediaType(contentType)
	if mediaType != "multipart/related" {
		return parse(contentType, body)
	}
	var root *node
	attachments := map[string][]byte{}
	for parts := multipart.NewReader(bytes.NewReader(body), params["boundary"]); ; {
		var content []byte
		part, err := parts.NextPart()
		if err == io.EOF && root != nil { //nolint:errorlint // A package that is cut short gives a wrapped EOF.
			return root, root.inline(attachments)
		}
		if err == nil {
			content, err = io.ReadAll(part)
		}
		if err != nil {
			return nil, errors.New("the response is not a whole multipart message with an envelope")
		}
		id := strings.Trim(part.Header.Get("Content-ID"), "<>")
		if root != nil || params["start"] != "" && id != strings.Trim(params["start"], "<>") {
			attachments[id] = content
		} else if root, err = parse(part.Header.Get("Content-Type"), content); err != nil {
			return nil, err
		}
	}
}

// inline uses each attachment once, so that a small response cannot grow without bound.
func (n *node) inline(attachments map[string][]byte) error {
	for _, child := range n.children {
		if child.Name != include {
			if err := child.inline(attachments); err != nil {
				return err
			}
			continue
		}
		var id string
		for _, a := range child.Attr {
			if a.Name.Local == "href" {
				id, _ = url.PathUnescape(strings.TrimPrefix(a.Value, "cid:")) // What is malformed is not found.
			}
		}
		content, ok := attachments[id]
		if !ok {
			return errors.New("the response refers to an attachment that is missing or already used")
		}
		delete(attachments, id)
		n.children, n.text = nil, base64.StdEncoding.AppendEncode(nil, content)
	}
	return nil
}
