//! Writing OpenCV's current cascade format.

use std::fmt::{Display, Formatter, Result};

use super::{Branch, Features, Rect, Split, Stage, Tree, XmlCascade};

pub(super) struct Xml<'a>(pub &'a XmlCascade);

impl Display for Xml<'_> {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let XmlCascade { window: (width, height), features, stages } = self.0;
        let (kind, categories) =
            if matches!(features, Features::Lbp(_)) { ("LBP", 256) } else { ("HAAR", 0) };
        let most_trees = stages.iter().map(|stage| stage.trees.len()).max().unwrap_or(0);
        writeln!(out, "<?xml version=\"1.0\"?>\n<opencv_storage>")?;
        writeln!(out, "<cascade type_id=\"opencv-cascade-classifier\">")?;
        writeln!(out, "  <stageType>BOOST</stageType>\n  <featureType>{kind}</featureType>")?;
        writeln!(out, "  <height>{height}</height>\n  <width>{width}</width>")?;
        writeln!(out, "  <stageParams><maxWeakCount>{most_trees}</maxWeakCount></stageParams>")?;
        writeln!(out, "  <featureParams><maxCatCount>{categories}</maxCatCount></featureParams>")?;
        writeln!(out, "  <stageNum>{}</stageNum>\n  <stages>", stages.len())?;
        stages.iter().try_for_each(|stage| write_stage(out, stage))?;
        writeln!(out, "  </stages>\n  <features>")?;
        write_features(out, features)?;
        writeln!(out, "  </features>\n</cascade>\n</opencv_storage>")
    }
}

fn write_stage(out: &mut Formatter, stage: &Stage) -> Result {
    writeln!(out, "    <_>\n      <maxWeakCount>{}</maxWeakCount>", stage.trees.len())?;
    writeln!(out, "      <stageThreshold>{}</stageThreshold>", Real(stage.threshold))?;
    writeln!(out, "      <weakClassifiers>")?;
    stage.trees.iter().try_for_each(|tree| write_tree(out, tree))?;
    writeln!(out, "      </weakClassifiers>\n    </_>")
}

fn write_tree(out: &mut Formatter, tree: &Tree) -> Result {
    write!(out, "        <_>\n          <internalNodes>")?;
    let mut leaves = 0;
    for node in &tree.nodes {
        write!(out, "\n           ")?;
        for branch in [node.left, node.right] {
            match branch {
                Branch::Node(child) => write!(out, " {child}")?,
                Branch::Leaf(_) => {
                    write!(out, " {}", -leaves)?;
                    leaves += 1;
                }
            }
        }
        write!(out, " {}", node.feature)?;
        match node.split {
            Split::Below(threshold) => write!(out, " {}", Real(threshold))?,
            Split::Codes(words) => {
                words.iter().try_for_each(|word| write!(out, " {}", word.cast_signed()))?
            }
        }
    }
    write!(out, "</internalNodes>\n          <leafValues>\n           ")?;
    tree.leaves().try_for_each(|leaf| write!(out, " {}", Real(leaf)))?;
    writeln!(out, "</leafValues></_>")
}

fn write_features(out: &mut Formatter, features: &Features) -> Result {
    let numbers = |&Rect { x, y, width, height }| format!("{x} {y} {width} {height}");
    match features {
        Features::Lbp(cells) => {
            cells.iter().try_for_each(|cell| writeln!(out, "    <_><rect>{}</rect></_>", numbers(cell)))
        }
        Features::Haar(list) => list.iter().try_for_each(|feature| {
            write!(out, "    <_><rects>")?;
            for (rect, weight) in &feature.rects {
                write!(out, "<_>{} {}</_>", numbers(rect), Real(*weight))?;
            }
            writeln!(out, "</rects><tilted>{}</tilted></_>", u8::from(feature.tilted))
        }),
    }
}

/// Nine digits bring back every `f32`, also by way of an `f64`.
struct Real(f32);

impl Display for Real {
    fn fmt(&self, out: &mut Formatter) -> Result {
        write!(out, "{:.8e}", self.0)
    }
}
