//! Reading OpenCV's two cascade formats.

use super::document::{Element, index, integer, real, with_root};
use super::{Branch, Features, HaarFeature, Node, Rect, Split, Stage, Tree, XmlCascade, within};
use crate::error::ensure;
use crate::{Error, Result};

pub(super) fn cascade(bytes: &[u8]) -> Result<XmlCascade> {
    with_root(bytes, |root| {
        let name = root.name();
        ensure!(name == "opencv_storage", Model, "this is not an OpenCV cascade: its root is <{name:.40}>");
        match root.children().next().filter(|model| model.find("stages").is_some()) {
            Some(model) if model.find("size").is_some() && model.find("stageType").is_none() => old(model),
            Some(model) => current(model),
            None => Err(Error::Model("this OpenCV file is not a cascade: it has no <stages>".into())),
        }
    })
}

fn list<'a, T>(
    part: &str,
    parent: Element<'a>,
    mut read: impl FnMut(Element<'a>) -> Result<T>,
) -> Result<Vec<T>> {
    parent.children().enumerate().map(|(i, child)| within(part, i, read(child))).collect()
}

fn current(model: Element) -> Result<XmlCascade> {
    let kind = model.child("featureType")?.text();
    ensure!(kind != "HOG", Model, "this is a HOG cascade, which OpenCV itself has refused since 3.0");
    ensure!(kind == "HAAR" || kind == "LBP", Model, "the feature type is \"{kind:.40}\", not HAAR or LBP");
    let boosting = model.child("stageType")?.text();
    ensure!(boosting == "BOOST", Model, "the stage type is \"{boosting:.40}\", not BOOST");
    let window = (index(model.child("width")?.text())?, index(model.child("height")?.text())?);
    let (is_lbp, features) = (kind == "LBP", model.child("features")?);
    let features = if is_lbp {
        Features::Lbp(list("feature", features, |feature| rect(feature.child("rect")?.exactly()?))?)
    } else {
        Features::Haar(list("feature", features, haar_feature)?)
    };

    // OpenCV does not look at the child fields when every tree is a stump.
    let stages = model.child("stages")?;
    let only_stumps = (stages.children().filter_map(|stage| stage.find("weakClassifiers")))
        .flat_map(Element::children)
        .filter_map(|tree| tree.find("leafValues"))
        .all(|leaves| leaves.words().count() == 2);
    let stages = list("stage", stages, |stage| {
        Ok(Stage {
            threshold: real(stage.child("stageThreshold")?.text())?,
            trees: list("tree", stage.child("weakClassifiers")?, |weak| tree(weak, is_lbp, only_stumps))?,
        })
    })?;
    XmlCascade::new(window, features, stages)
}

fn tree(weak: Element, is_lbp: bool, only_stumps: bool) -> Result<Tree> {
    let words: Vec<_> = weak.child("internalNodes")?.words().collect();
    let leaves: Vec<_> = weak.child("leafValues")?.words().collect();
    let per_node = if is_lbp { 11 } else { 4 };
    ensure!(
        words.len() % per_node == 0 && leaves.len() == words.len() / per_node + 1,
        Model,
        "{} node values and {} leaves do not make a tree",
        words.len(),
        leaves.len()
    );
    let branch = |word: &str, side: i64| {
        let child = if only_stumps { -side } else { integer(word)? };
        let position = usize::try_from(child.unsigned_abs()).unwrap_or(usize::MAX);
        if child > 0 {
            return Ok(Branch::Node(position));
        }
        ensure!(position < leaves.len(), Model, "a node leads to leaf {position} of {}", leaves.len());
        Ok(Branch::Leaf(real(leaves[position])?))
    };
    let node = |words: &[&str]| {
        let split = if is_lbp { Split::Codes(codes(&words[3..])?) } else { Split::Below(real(words[3])?) };
        Ok(Node { feature: index(words[2])?, split, left: branch(words[0], 0)?, right: branch(words[1], 1)? })
    };
    Ok(Tree { nodes: words.chunks_exact(per_node).map(node).collect::<Result<_>>()? })
}

fn codes(words: &[&str]) -> Result<[u32; 8]> {
    let mut codes = [0; 8];
    for (code, word) in codes.iter_mut().zip(words) {
        let value = integer(word)?;
        ensure!((-(1 << 31)..1 << 32).contains(&value), Model, "{value} does not fit in 32 bits");
        *code = value as u32;
    }
    Ok(codes)
}

fn rect(words: [&str; 4]) -> Result<Rect> {
    ensure!(
        !words.iter().any(|word| word.starts_with('-')),
        Model,
        "with the rectangle {:.60} it reaches outside the window",
        words.join(" ")
    );
    let [x, y, width, height] = words.map(index);
    Ok(Rect { x: x?, y: y?, width: width?, height: height? })
}

fn haar_feature(feature: Element) -> Result<HaarFeature> {
    let rects = feature.child("rects")?.children().map(|element| {
        let [x, y, width, height, weight] = element.exactly()?;
        Ok((rect([x, y, width, height])?, real(weight)?))
    });
    let tilted = feature.find("tilted").map_or(Ok(0), |flag| integer(flag.text()))? != 0;
    Ok(HaarFeature { rects: rects.collect::<Result<_>>()?, tilted })
}

/// The format of OpenCV 1. As in OpenCV, the links between stages are ignored: they form one chain.
fn old(model: Element) -> Result<XmlCascade> {
    let [width, height] = model.child("size")?.exactly()?;
    let mut features = Vec::new();
    let mut node = |node: Element| {
        let branch = |leaf, child| match node.find(leaf) {
            Some(value) => real(value.text()).map(Branch::Leaf),
            None => index(node.child(child)?.text()).map(Branch::Node),
        };
        features.push(haar_feature(node.child("feature")?)?);
        Ok(Node {
            feature: features.len() - 1,
            split: Split::Below(real(node.child("threshold")?.text())?),
            left: branch("left_val", "left_node")?,
            right: branch("right_val", "right_node")?,
        })
    };
    let mut tree = |tree: Element| Ok(Tree { nodes: list("node", tree, &mut node)? });
    let stages = list("stage", model.child("stages")?, |stage| {
        Ok(Stage {
            threshold: real(stage.child("stage_threshold")?.text())?,
            trees: list("tree", stage.child("trees")?, &mut tree)?,
        })
    })?;
    XmlCascade::new((index(width)?, index(height)?), Features::Haar(features), stages)
}
