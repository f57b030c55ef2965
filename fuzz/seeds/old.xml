<!-- OpenCV 1 --><opencv_storage><name type_id="opencv-haar-classifier"><size>8 6</size><stages><_><trees><_>
<_><feature><rects><_>0 0 4 6 -1.</_><_>2 0 2 6 2.</_></rects><tilted>0</tilted></feature>
<threshold>0.1</threshold><left_node>1</left_node><right_val>-3e-001</right_val></_>
<_><feature><rects><_>2 0 4 2 0.5</_></rects><tilted>1</tilted></feature>
<threshold>-1e-30</threshold><left_val>1</left_val><right_val>2.5</right_val></_>
</_></trees><stage_threshold>0.7</stage_threshold></_></stages></name></opencv_storage>
