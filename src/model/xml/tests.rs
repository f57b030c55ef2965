use super::*;

/// The same cascade as [`haar`], in the old format, with a comment that is not legal XML.
const OLD: &str = r#"<!-- by -- someone --><?xml version="1.0"?>
<opencv_storage><any_name type_id="opencv-haar-classifier"><size>8 6</size><stages><_><trees><_>
  <_><feature><rects><_>0 0 4 6 -1.</_><_>2 0 2 6 2.</_></rects><tilted>0</tilted></feature>
    <threshold>0.1</threshold><left_node>1</left_node><right_val>-3e-001</right_val></_>
  <_><feature><rects><_>2 0 4 2 0.5</_></rects><tilted>1</tilted></feature>
    <threshold>-1e-30</threshold><left_val>1</left_val><right_val>2.5</right_val></_>
</_></trees><stage_threshold>0.7</stage_threshold><parent>-1</parent></_></stages></any_name></opencv_storage>"#;

fn rect(x: usize, y: usize, width: usize, height: usize) -> Rect {
    Rect { x, y, width, height }
}

fn haar() -> XmlCascade {
    let features = vec![
        HaarFeature { rects: vec![(rect(0, 0, 4, 6), -1.0), (rect(2, 0, 2, 6), 2.0)], tilted: false },
        HaarFeature { rects: vec![(rect(2, 0, 4, 2), 0.5)], tilted: true },
    ];
    let nodes = vec![
        Node { feature: 0, split: Split::Below(0.1), left: Branch::Node(1), right: Branch::Leaf(-0.3) },
        Node { feature: 1, split: Split::Below(-1e-30), left: Branch::Leaf(1.0), right: Branch::Leaf(2.5) },
    ];
    let stages = vec![Stage { threshold: 0.7, trees: vec![Tree { nodes }] }];
    XmlCascade::new((8, 6), Features::Haar(features), stages).unwrap()
}

fn lbp() -> XmlCascade {
    let trees = vec![Tree::stump(0, Split::Codes([!0, 0, 1 << 31, 3, 4, 5, 6, 7]), f32::MAX, 1e-45)];
    XmlCascade::new((7, 6), Features::Lbp(vec![rect(1, 0, 2, 2)]), vec![Stage { threshold: 0.0, trees }])
        .unwrap()
}

#[track_caller]
fn assert_refused(xml: &str, reason: &str) {
    match XmlCascade::parse(xml.as_bytes()) {
        Err(crate::Error::Model(message)) => assert!(message.contains(reason), "{message}"),
        other => panic!("{other:?}"),
    }
}

#[test]
fn written_cascades_read_back() {
    for cascade in [haar(), lbp()] {
        assert_eq!(XmlCascade::parse(cascade.to_xml().as_bytes()).unwrap(), cascade);
    }
}

#[test]
fn the_old_format_means_the_same() {
    assert_eq!(XmlCascade::parse(OLD.as_bytes()).unwrap(), haar());
    assert_eq!((haar().window(), haar().stage_count(), haar().weak_count()), ((8, 6), 1, 1));
}

#[test]
fn comments_part_words_and_empty_elements_hold_nothing() {
    let xml = OLD.replace("8 6", "8<!-- é -->6").replace("<stages>", "<é b='>'/><note>R&D</note><stages>");
    assert_eq!(XmlCascade::parse(xml.as_bytes()).unwrap(), haar());
    assert_refused(&OLD.replace("8 6", "8 6&#48;"), "<size> holds 3 values, not 2");
    assert_refused(&OLD.replace("</tilted>", "</tilt>"), "at line 3");
}

#[test]
fn child_fields_are_ignored_among_stumps() {
    assert_eq!(XmlCascade::parse(lbp().to_xml().replace(" 0 -1 0 ", " 7 0 0 ").as_bytes()).unwrap(), lbp());
}

#[test]
fn other_kinds_of_file_are_named() {
    assert_refused("\n\n<!DOCTYPE html>\n<html lang=en><br>", "HTML page");
    assert_refused(&haar().to_xml().replace("HAAR", "HOG"), "HOG cascade");
    assert_refused(" ", "empty");
    assert_refused("%YAML:1.0", "not an XML file");
    assert_refused("<svg/>", "its root is <svg>");
    assert_refused("<opencv_storage><matrix/></opencv_storage>", "not a cascade");
    assert_refused(&haar().to_xml()[..400], "cut short");
}

#[test]
fn costly_documents_are_refused() {
    assert_refused(&"<a>".repeat(100_000), "nested");
    assert_refused(&"<a b='/>'><!-- </a> -->".repeat(100_000), "nested");
    assert_refused(&format!("<a>{}", "<b/>".repeat(4_000_000)), "elements");
    assert_refused("<!DOCTYPE a [<!ENTITY b 'c'>]><a>&b;</a>", "DTD");
    assert_refused(&" ".repeat(MAX_XML_BYTES + 1), "larger than");
}

#[test]
fn bad_values_are_refused_with_their_place() {
    let edits = [
        ("0 0 4 6", "5 0 4 6", "feature 0: with the rectangle 5 0 4 6 it reaches outside the 8x6 window"),
        ("0 0 4 6", "-1 0 4 6", "outside the window"),
        ("0 0 4 6", "1 0 18446744073709551615 6", "outside"),
        ("2 0 4 2", "1 0 4 2", "outside"),
        ("2 0 4 2", "2 1 4 2", "outside"),
        (" 1 0 0 1.", " 2 0 0 1.", "stage 0: tree 0: node 0 leads to node 2"),
        (" 1 0 0 1.", " 1 1 0 1.", "more than one"),
        (" 1 0 0 1.", " 1 -3 0 1.", "leaf 3 of 3"),
        (" 1 0 0 1.", " 1 0 2 1.", "feature 2 of 2"),
        (" -1 -2 1 ", " 1 -2 1 ", "cycle"),
        (" 2.50000000e0", " NaN", "not a finite number"),
        (" 2.50000000e0", " .Nan", "not a finite number"),
        (" 2.50000000e0", " 1e39", "not a finite number"),
        (" 2.50000000e0", "", "do not make a tree"),
        ("<width>8", "<width>5000", "each side"),
    ];
    for (from, to, reason) in edits {
        assert_refused(&haar().to_xml().replace(from, to), reason);
    }
    assert_refused(&lbp().to_xml().replace("1 0 2 2", "2 0 2 2"), "outside");
}

#[test]
fn a_split_must_suit_its_features() {
    assert!(XmlCascade::new((8, 6), lbp().features, haar().stages).is_err());
    assert!(XmlCascade::new((8, 6), lbp().features, Vec::new()).is_err());
}
